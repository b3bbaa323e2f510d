"""The publications that a report cites.

The form is ``Authors (year). Title. Journal volume, pages.``, with ``et al.`` beyond four authors.
A DOI may stand in for the volume and pages.
"""

# Driver genes
CNAMET = (
    "Louhimo R, Hautaniemi S (2011). CNAmet: an R package for integrating copy number, "
    "methylation and expression data. Bioinformatics. doi:10.1093/bioinformatics/btr019."
)
IGC = (
    "Lai YP et al. (2017). iGC: an integrated analysis package of gene expression and copy number "
    "alteration. BMC Bioinformatics. doi:10.1186/s12859-016-1438-2."
)
METHYLMIX = (
    "Gevaert O (2015). MethylMix: an R package for identifying DNA methylation-driven genes. "
    "Bioinformatics 31, 1839-1841."
)
ONCODRIVE_CIS = (
    "Tamborero D, Lopez-Bigas N, Gonzalez-Perez A (2013). Oncodrive-CIS: a method to reveal "
    "likely driver genes based on the impact of their copy number changes on expression. PLoS ONE "
    "8, e55489."
)
PLRS = (
    "Leday GGR, van der Vaart AW, van Wieringen WN, van de Wiel MA (2013). Modeling association "
    "between DNA copy number and gene expression with constrained piecewise linear regression "
    "splines. Annals of Applied Statistics 7, 823-845."
)

# Subtypes
AUTOENCODER = (
    "Chaudhary K, Poirion OB, Lu L, Garmire LX (2018). Deep learning-based multi-omics "
    "integration robustly predicts survival in liver cancer. Clinical Cancer Research 24, "
    "1248-1259."
)
BCC = "Lock EF, Dunson DB (2013). Bayesian consensus clustering. Bioinformatics 29, 2610-2616."
CLUSTER_ENSEMBLES = (
    "Strehl A, Ghosh J (2002). Cluster ensembles: a knowledge reuse framework for combining "
    "multiple partitions. Journal of Machine Learning Research 3, 583-617."
)
CONSENSUS_CLUSTERING = (
    "Monti S, Tamayo P, Mesirov J, Golub T (2003). Consensus clustering: a resampling-based "
    "method for class discovery and visualization of gene expression microarray data. Machine "
    "Learning 52, 91-118."
)
ICLUSTER = (
    "Mo Q et al. (2013). Pattern discovery and cancer gene identification in integrated cancer "
    "genomic data. Proceedings of the National Academy of Sciences 110, 4245-4250."
)
NEMO = (
    "Rappoport N, Shamir R (2019). NEMO: cancer subtyping by integration of partial multi-omic "
    "data. Bioinformatics 35, 3348-3356."
)
SNF = (
    "Wang B et al. (2014). Similarity network fusion for aggregating data types on a genomic "
    "scale. Nature Methods 11, 333-337."
)

# Factors
AJIVE = (
    "Feng Q, Jiang M, Hannig J, Marron JS (2018). Angle-based joint and individual variation "
    "explained. Journal of Multivariate Analysis 166, 241-265."
)
DISCO = (
    "Van Deun K et al. (2012). DISCO-SCA and properly applied GSVD as swinging methods to find "
    "common and distinctive processes. PLoS ONE 7, e37840."
)
JIVE = (
    "Lock EF, Hoadley KA, Marron JS, Nobel AB (2013). Joint and individual variation explained "
    "(JIVE) for integrated analysis of multiple data types. Annals of Applied Statistics 7, "
    "523-542."
)
MOFA = (
    "Argelaguet R et al. (2018). Multi-Omics Factor Analysis: a framework for unsupervised "
    "integration of multi-omics data sets. Molecular Systems Biology 14, e8124."
)
O2PLS = (
    "Trygg J, Wold S (2003). O2-PLS, a two-block (X-Y) latent variable regression (LVR) method "
    "with an integral OSC filter. Journal of Chemometrics 17, 53-64."
)
SLIDE = (
    "Gaynanova I, Li G (2019). Structural learning and integrative decomposition of multi-view "
    "data. Biometrics 75, 1121-1132."
)

# Prediction
COXNET = (
    "Simon N, Friedman J, Hastie T, Tibshirani R (2011). Regularization paths for Cox's "
    "proportional hazards model via coordinate descent. Journal of Statistical Software 39(5), "
    "1-13."
)
DIABLO = (
    "Singh A et al. (2019). DIABLO: an integrative approach for identifying key molecular drivers "
    "from multi-omics assays. Bioinformatics 35, 3055-3062."
)
STACKING = "Wolpert DH (1992). Stacked generalization. Neural Networks 5, 241-259."

# Association
ALLELIC_EXPRESSION = (
    "Castel SE et al. (2015). Tools and best practices for data processing in allelic expression "
    "analysis. Genome Biology 16, 195."
)
MATRIX_EQTL = (
    "Shabalin AA (2012). Matrix eQTL: ultra fast eQTL analysis via large matrix operations. "
    "Bioinformatics 28, 1353-1358."
)
OMICS_NPC = (
    "Karathanasis N, Tsamardinos I, Lagani V (2016). omicsNPC: applying the non-parametric "
    "combination methodology to the integrative analysis of heterogeneous omics data. PLoS ONE "
    "11, e0165545."
)
PERMUTATION_TESTS = (
    "Pesarin F, Salmaso L (2010). Permutation Tests for Complex Data: Theory, Applications and "
    "Software. Wiley."
)

# Preparation and follow-up
BENJAMINI_HOCHBERG = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society, Series B "
    "57, 289-300."
)
CAMERA = (
    "Wu D, Smyth GK (2012). Camera: a competitive gene set test accounting for inter-gene "
    "correlation. Nucleic Acids Research 40, e133."
)
COMBAT = (
    "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression data "
    "using empirical Bayes methods. Biostatistics 8, 118-127."
)
GENE_ONTOLOGY = (
    "Ashburner M et al. (2000). Gene Ontology: tool for the unification of biology. Nature "
    "Genetics 25, 25-29."
)
GSEAPY = (
    "Fang Z, Liu X, Peltz G (2023). GSEApy: a comprehensive package for performing gene set "
    "enrichment analysis in Python. Bioinformatics 39, btac757."
)
LIMMA = (
    "Ritchie ME et al. (2015). limma powers differential expression analyses for RNA-sequencing "
    "and microarray studies. Nucleic Acids Research 43, e47."
)
MODERATED_T = (
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular "
    "Biology 3, Article 3."
)
PROPORTIONAL_HAZARDS = (
    "Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on "
    "weighted residuals. Biometrika 81, 515-526."
)
TMM = (
    "Robinson MD, Oshlack A (2010). A scaling normalization method for differential expression "
    "analysis of RNA-seq data. Genome Biology 11, R25."
)

# The studies that are rerun
PONZI = (
    "Ponzi E, Thoresen M, Haugdahl Nøst T, Møllersen K (2021). Integrative, multi-omics, analysis "
    "of blood samples improves model predictions: applications to cancer. BMC Bioinformatics 22. "
    "doi:10.1186/s12859-021-04296-0."
)
SATHYANARAYANAN = (
    "Sathyanarayanan A et al. (2020). A comparative study of multi-omics integration tools for "
    "cancer driver gene identification and tumour subtyping. Briefings in Bioinformatics."
)
STATEGRA = (
    "Planell N et al. (2021). STATegra: multi-omics data integration, a conceptual scheme with a "
    "bioinformatics pipeline. Frontiers in Genetics. doi:10.3389/fgene.2021.620453."
)
