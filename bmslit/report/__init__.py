"""What people read: plots, the report and the book."""
