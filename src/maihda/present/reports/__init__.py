"""One document for each kind of result, put together from sections."""
