alias("saffron", "cube")
