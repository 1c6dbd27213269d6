"""The platform-neutral planning and writing of upload files."""
