"""The fleet twin: fields that vary from airframe to airframe."""
