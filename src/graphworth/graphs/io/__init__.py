"""Edge input: parsing each format, selecting the endpoint columns and joining them to rows."""
