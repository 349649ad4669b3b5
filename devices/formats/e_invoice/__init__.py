"""E-invoices in UBL and CII."""
