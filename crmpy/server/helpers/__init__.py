"""Helper processes, which do all judging and training, and how workers reach them.

A worker holds many clients, so it must never hang or crash on one message. Threads would not
do: parsers hold Python's lock, and a crash in compiled code ends the whole process.
"""
