"""Reading and writing files: text, YAML, XML, JSON, tables and bags."""
