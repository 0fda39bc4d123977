"""The shop's back office. It has what the shop lacks: a token, TLS, a Role and a migration."""
