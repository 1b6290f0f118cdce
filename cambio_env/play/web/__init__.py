"""The browser table. The server drives `Game` and says what to draw; the page in `static` holds no rules."""
