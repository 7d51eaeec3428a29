"""The paper's published scores, and reproductions of its tables and figures."""
