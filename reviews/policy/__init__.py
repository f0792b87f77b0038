"""Review policies as values, and the rules of their stages. Pure: nothing here reads or writes the database."""
