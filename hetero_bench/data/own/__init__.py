"""Make a graph of a user's files.

opening.py picks a reader from formats/, and cells/ reads text as numbers, dates and times. layout/ finds which column
is what, and ties the edges to the nodes. features/ encodes the columns, and sums up the edges. preparing.py takes the
`Parts` through those stages, for a training or for a saved model, and timeline.py splits by time.
"""
