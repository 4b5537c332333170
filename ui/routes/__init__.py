"""The routes of the web app, one module for each page or job."""
