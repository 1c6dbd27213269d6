"""Category classifiers whose prediction for a product never uses that product's own category."""

import warnings

import numpy as np

from pkgraph.data import sparse
from pkgraph.data.sparse import Matrix

MAX_CATEGORIES_PER_TERM = 50
MIN_PURITY = 0.02
ZERO_TOLERANCE = 1e-5

MAX_SVM_SIZE = 30_000_000  # labeled products times categories; above this, the SVM is skipped
MIN_SVM_CLASSES = 3
MIN_SAMPLES_PER_CLASS = 2
MAX_SVM_CATEGORIES = 12  # per product
SVM_C = 0.3
SVM_TOLERANCE = 0.1


class TermVotes:
    """Leave-one-out category votes of the products that share a term, such as a word or a brand.

    Args:
        term_matrix: [products, terms] Nonzero where a product has a term.
        memberships: [products, categories] The category labels.

    Attributes:
        terms: [products, terms] The binary `term_matrix`.
        purity: [terms] The smoothed Gini purity of each term's categories, which weights its vote.
    """

    def __init__(self, term_matrix: Matrix, memberships: Matrix) -> None:
        self.terms = sparse.binarize_values(term_matrix)
        self._memberships = memberships
        self._counts = sparse.keep_top_k(sparse.transpose_csr(self.terms) @ memberships, MAX_CATEGORIES_PER_TERM)
        self._labeled_counts = self.terms.T @ (memberships.getnnz(1) > 0).astype(np.float32)
        self.purity = sparse.sum_axis(self._counts.power(2)) / (self._labeled_counts**2 + 1) + MIN_PURITY

    def compute_votes(self, products: np.ndarray) -> Matrix:
        """Return the [products, categories] votes for `products`."""
        terms = self.terms[products]
        labels = self._memberships[products]
        voter_counts = self._labeled_counts[terms.indices] - (labels.getnnz(1) > 0)[sparse.get_row_indices(terms)]
        weights = sparse.replace_data(terms, self.purity[terms.indices] / (voter_counts + 1) * (voter_counts > 0))
        votes = weights @ self._counts - sparse.scale_rows(labels, sparse.sum_axis(weights))
        return sparse.replace_data(votes, votes.data * (votes.data > ZERO_TOLERANCE))


def compute_svm_scores(inputs: Matrix, labels: np.ndarray, category_count: int) -> Matrix:
    """Return the out-of-fold exp(margin) of each product's best categories under a linear SVM.

    Args:
        inputs: [products, terms] The SVM's input vectors.
        labels: [products] Each product's category, or -1.
        category_count: The number of categories.

    Returns:
        The [products, categories] scores. A fold with too few labels has empty rows.
    """
    from sklearn.svm import LinearSVC  # slow to import

    scores = sparse.build_empty(len(labels), category_count)
    is_labeled = labels >= 0
    if len(np.unique(labels)) * is_labeled.sum() > MAX_SVM_SIZE:
        return scores
    is_even = np.arange(len(labels)) % 2 == 0
    even_fold, odd_fold = is_labeled & is_even, is_labeled & ~is_even
    for train_mask, test_mask in ((is_labeled, ~is_labeled), (even_fold, odd_fold), (odd_fold, even_fold)):
        class_count = len(np.unique(labels[train_mask]))
        if not test_mask.any() or not MIN_SVM_CLASSES <= class_count <= train_mask.sum() / MIN_SAMPLES_PER_CLASS:
            continue
        classifier = LinearSVC(C=SVM_C, tol=SVM_TOLERANCE, dual=True, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # the ranker can still use margins that have not converged
            classifier.fit(inputs[train_mask], labels[train_mask])
        fold_scores = Matrix(np.exp(classifier.decision_function(inputs[test_mask])), dtype=np.float32)
        top_scores = sparse.keep_top_k(fold_scores, MAX_SVM_CATEGORIES)
        products = np.flatnonzero(test_mask)[sparse.get_row_indices(top_scores)]
        scores += sparse.build_matrix(products, classifier.classes_[top_scores.indices], scores.shape, top_scores.data)
    return scores
