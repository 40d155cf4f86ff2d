"""The step interface, introspection, metadata routing, cross-fitting and fold assignment."""
