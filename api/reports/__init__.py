"""The weekly report as people read it: in a spreadsheet, a room or a terminal."""
