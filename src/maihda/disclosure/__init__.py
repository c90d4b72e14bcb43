"""What may leave the machine: nobody may work out a sum of outcomes over fewer than `min_cell` people."""
