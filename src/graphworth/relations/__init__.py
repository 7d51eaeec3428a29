"""The kinds of graph that an audit can test."""
