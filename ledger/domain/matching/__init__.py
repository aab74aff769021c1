"""Whether a standing rule covers a request. A live request and a trial on past ones ask the same functions."""
