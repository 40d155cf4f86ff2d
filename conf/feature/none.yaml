# No feature: the classifier receives the proteins, so it can be a complete pipeline or a stack.
{}
