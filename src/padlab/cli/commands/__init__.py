"""One file per command: parse, call the library, print. Heavy imports wait for the call."""
