"""Each person's playground in a class: following, the Class page, and handing in."""
