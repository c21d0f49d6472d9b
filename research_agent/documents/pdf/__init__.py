"""A PDF, read by its layout. docs/pdf.md describes the steps."""
