"""Reports for people: what each says, as blocks, and how text, Markdown and HTML render those."""
