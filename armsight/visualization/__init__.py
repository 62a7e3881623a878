"""Everything that is drawn.

`feeds` supplies the frames to show, `render` draws without a window, `viewer` is the desktop window, and `report`
makes figures for files.
"""
