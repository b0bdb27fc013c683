"""What a claim is tested on: a model, saved arrays, a control or a planted world."""
