"""A page of tables and charts is written in several forms. Whatever text it holds stays text."""
