"""Other tools doing the same job. They import nothing of whenwhere, so can run in other environments."""
