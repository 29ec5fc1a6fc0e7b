"""Mail that the accuracy sections make from the corpora, with none of crmpy's own parsers."""
