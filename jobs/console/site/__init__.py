"""The pages about the site as a whole: overview, cluster, records, stores and people."""
