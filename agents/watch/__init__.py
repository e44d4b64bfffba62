"""Games for people: records, the replay page, a seat at the table and advice."""
