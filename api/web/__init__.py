"""The panel: pages rendered on the server, with one stylesheet and a little script."""
