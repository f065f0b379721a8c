"""The model, and how images become one."""
