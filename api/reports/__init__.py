"""Reports as people read them: in a spreadsheet, a room or a terminal."""
