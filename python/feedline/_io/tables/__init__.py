"""Tables in Parquet and Arrow IPC files: finding them, joining their schemas and decoding them.

Only `folders` can be imported without pyarrow.
"""
