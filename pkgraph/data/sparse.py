"""Provide the sparse operations that features are computed with. Matrices are float32 CSR."""

import sys
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sparse_dot_topn import sp_matmul_topn

Matrix: TypeAlias = sp.csr_matrix

MAX_SINGLE_THREAD_ROWS = 4096
NORM_EPSILON = 1e-12


def build_matrix(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int], values: ArrayLike = 1) -> Matrix:
    """Build a matrix from coordinates. Duplicate cells are summed, and zeros are not stored.

    Args:
        rows: The row index of each cell.
        columns: The column index of each cell.
        shape: The number of rows and columns.
        values: The value of each cell, or one value for all.

    Returns:
        The matrix.
    """
    rows = np.asarray(rows, np.int64)
    columns = np.asarray(columns, np.int64)
    matrix = Matrix((np.broadcast_to(np.asarray(values, np.float32), rows.shape), (rows, columns)), shape)
    matrix.eliminate_zeros()
    return matrix


def build_empty(row_count: int, column_count: int) -> Matrix:
    """Return an all-zero matrix [row_count, column_count]."""
    return Matrix((row_count, column_count), dtype=np.float32)


def build_diagonal(values: np.ndarray) -> Matrix:
    """Return the square matrix with `values` on its diagonal."""
    indptr = np.arange(len(values) + 1, dtype=np.int32)
    return Matrix((values.astype(np.float32), indptr[:-1], indptr), (len(values), len(values)))


def encode_one_hot(codes: np.ndarray, column_count: int) -> Matrix:
    """Return the one-hot matrix [len(codes), column_count]. A negative code gives an empty row."""
    rows = np.flatnonzero(codes >= 0)
    indptr = np.searchsorted(rows, np.arange(len(codes) + 1))
    return Matrix((np.ones(len(rows), np.float32), codes[rows], indptr), (len(codes), column_count))


def get_row_indices(matrix: Matrix) -> np.ndarray:
    """Return the row index of each stored cell of `matrix`."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def replace_data(matrix: Matrix, data: np.ndarray) -> Matrix:
    """Return a matrix with the sparsity pattern of `matrix` and the values `data`."""
    return Matrix((data.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def binarize_values(matrix: Matrix) -> Matrix:
    """Return `matrix` with every nonzero value replaced by 1."""
    return replace_data(matrix, matrix.data != 0)


def sum_axis(matrix: Matrix, axis: int = 1) -> np.ndarray:
    """Return the row sums (`axis` 1) or the column sums (`axis` 0) of `matrix` as a flat array."""
    if axis == 0:
        return np.asarray(matrix.sum(0)).ravel()
    matrix = matrix.tocsr()
    row_sums = np.zeros(matrix.shape[0], matrix.dtype)
    nonempty_rows = np.flatnonzero(np.diff(matrix.indptr))
    row_sums[nonempty_rows] = np.add.reduceat(matrix.data[: matrix.nnz], matrix.indptr[nonempty_rows])
    return row_sums


def scale_rows(matrix: Matrix, factors: np.ndarray) -> Matrix:
    """Return `matrix` with each row multiplied by its entry in `factors`. The sparsity pattern is unchanged."""
    return replace_data(matrix, matrix.data * factors[get_row_indices(matrix)])


def scale_columns(matrix: Matrix, factors: np.ndarray) -> Matrix:
    """Return `matrix` with each column multiplied by its entry in `factors`. Resulting zeros are not stored."""
    scaled_matrix = replace_data(matrix, matrix.data * factors[matrix.indices])
    scaled_matrix.eliminate_zeros()
    return scaled_matrix


def normalize_l1(matrix: Matrix, smoothing: float = 1e-9) -> Matrix:
    """Return `matrix` with each row divided by its sum plus `smoothing`."""
    return scale_rows(matrix, 1 / (sum_axis(matrix) + smoothing))


def normalize_l2(matrix: Matrix) -> Matrix:
    """Return `matrix` with each row divided by its Euclidean norm."""
    return scale_rows(matrix, 1 / np.sqrt(sum_axis(matrix.power(2)) + NORM_EPSILON))


def transpose_csr(matrix: Matrix) -> Matrix:
    """Return the transpose of `matrix` in CSR format."""
    return matrix.T.tocsr()


def matmul_top_k(left: Matrix, right: Matrix, k: int) -> Matrix:
    """Return the `k` largest positive cells in each row of `left @ right`, without computing the full product."""
    if not left.nnz or not right.nnz:
        return build_empty(left.shape[0], right.shape[1])
    # On macOS, a second OpenMP runtime beside torch's is known to crash.
    thread_count = pa.cpu_count() if left.shape[0] > MAX_SINGLE_THREAD_ROWS and sys.platform == "linux" else 1
    return sp_matmul_topn(left, right, k, threshold=0, sort=True, n_threads=thread_count)


def keep_top_k(matrix: Matrix, k: int) -> Matrix:
    """Return the `k` largest positive cells in each row of `matrix`."""
    return matmul_top_k(matrix, build_diagonal(np.ones(matrix.shape[1], np.float32)), k)


def remove_cells(matrix: Matrix, mask: Matrix) -> Matrix:
    """Return `matrix` without the cells at which `mask` is nonzero."""
    return matrix - matrix.multiply(binarize_values(mask)) if mask.nnz else matrix


def remove_diagonal(matrix: Matrix) -> Matrix:
    """Return `matrix` without its diagonal."""
    off_diagonal = replace_data(matrix, matrix.data * (matrix.indices != get_row_indices(matrix)))
    off_diagonal.eliminate_zeros()
    return off_diagonal


def dot_rows(left: Matrix, right: Matrix, left_rows: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    """Return the dot product of `left[left_rows[i]]` and `right[right_rows[i]]` for each i."""
    if left.shape[0] == 1:
        return right[right_rows] @ left.toarray()[0]
    return sum_axis(left[left_rows].multiply(right[right_rows]))


def divide_or_zero(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Return `numerators / denominators` as float32, with 0 where the denominator is not positive."""
    return np.divide(numerators, denominators, out=np.zeros(len(numerators), np.float32), where=denominators > 0)


def gather_cells(matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[rows, columns]`, with 0 for a column of -1. `matrix` is densified, so it must be narrow."""
    if not matrix.shape[1]:
        return np.zeros(len(rows))
    return np.asarray(matrix.toarray()[rows, columns] * (columns >= 0))


class CellLookup:
    """Look up single cells by binary search, which is much cheaper than slicing rows.

    Args:
        matrices: Matrices with the same sparsity pattern.
    """

    def __init__(self, *matrices: Matrix) -> None:
        sorted_matrices = [matrix.tocsc().tocsr() for matrix in matrices]  # faster than sort_indices
        pattern = sorted_matrices[0]
        self._column_count = pattern.shape[1]
        # A final sentinel key with the value 0 keeps every search result in bounds.
        self._keys = np.append(get_row_indices(pattern) * self._column_count + pattern.indices, np.iinfo(np.int64).max)
        self._values = np.pad(np.stack([matrix.data for matrix in sorted_matrices]), [(0, 0), (0, 1)])

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the values [matrices, cells] at `rows` and `columns`. A row of -1 gives 0."""
        keys = rows.astype(np.int64) * self._column_count + columns
        indices = np.searchsorted(self._keys, keys)
        return np.asarray(self._values[:, indices] * (self._keys[indices] == keys))
