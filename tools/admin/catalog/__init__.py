"""The catalog: its list, a row's form, Try, Reload and the OpenAPI import."""
