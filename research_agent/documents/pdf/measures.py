"""The thresholds that several layout rules share.

Here and in each module, a length is in letter sizes unless it says otherwise. A pitch is from one line to the next.
"""

BESIDE_PITCH = 0.8  # closer lines stand side by side, as a centred figure and its wrapped label do
CELL_PITCH = 1.4  # at most, within a wrapped cell
WRAP_PITCH = 1.5  # at most, to a line that shows by its words that it goes on
PARAGRAPH_PITCH = 1.6  # lines that are further apart do not belong together
HEADER_PITCH = 2.6  # at most, within a table's header
TABLE_PITCH = 4.2  # at most, within a table

TOUCH = 0.1  # letters that are this near are one word
SPACE = 0.14  # a wider gap between letters is a space
LETTER_WIDTH = 0.5  # on average
HEADING_SIZE = 1.15  # of the body's size
SLACK = 2  # points, by which two edges may differ and still be in line

PAIR = 2  # of cells or columns: a label and one value, which is the least that makes a table
MIN_ROWS = 2
