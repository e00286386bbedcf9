redirect("dog", to="canine")
