"""Repairs and exports text documents, so that LibreOffice Writer shows what the author saved."""
