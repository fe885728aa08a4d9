"""Reading measured series: ``sheet`` finds the table, ``roles`` names its parts, ``runs`` cuts it up."""
