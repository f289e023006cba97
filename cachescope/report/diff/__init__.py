"""Two requests side by side, as lines of Rich text. `cachescope diff` prints them, and the screen scrolls them."""
