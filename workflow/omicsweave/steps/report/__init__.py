"""The report job: findings, links between families, methods, the page and the workbook."""
