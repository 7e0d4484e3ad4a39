"""Feeds a sparse matrix to a network as its non-zero entries."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchbox_keras.backend import tf

ENTRIES = (*(tf.TensorSpec([None], kind) for kind in (tf.int32, tf.int32, tf.float32)), tf.TensorSpec([], tf.int32))


def entries(matrix: csr_array) -> tuple[Any, ...]:
    """The row, column and value of each non-zero entry, then the number of rows."""
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    return rows, matrix.indices.astype(np.int32), matrix.data, np.int32(matrix.shape[0])


def sum_of_embeddings(kernel: Any, batch: Any) -> Any:
    """The product of `entries` and a kernel: for each text, the weighted sum of the kernel's rows for its words."""
    rows, columns, values, n_rows = batch
    return tf.math.unsorted_segment_sum(tf.gather(kernel, columns) * values[:, None], rows, n_rows)
