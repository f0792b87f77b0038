"""What the API sends, as typed dictionaries. The OpenAPI schema is derived from them."""
