"""Pages of tables and charts, and the forms that they are written in. Whatever text they hold stays text."""
