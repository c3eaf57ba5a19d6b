"""A folder a page. A page sees the rest of the app only as a `Host`."""
