"""Reproduce a miss, mend it and prove the fix. A miss is a relation between two requests, so each trial sends both."""
