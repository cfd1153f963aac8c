"""What every report is made of: tables, pictures, a page and CSV."""
