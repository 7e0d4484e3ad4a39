"""What is made from results: the gate, the report and exports."""
