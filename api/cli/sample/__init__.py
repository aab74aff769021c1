"""What `attention demo` shows. Its people, agents and rooms are made up."""
