"""What the models that do not predict the next word say of a text, as lists beside theirs."""

from lmcore.inference.gaps import gap_column
from lmcore.inference.labels import labels_column
from lmcore.inference.similar import similar_column

COLUMNS = {"fill": gap_column, "classify": labels_column, "vectors": similar_column}
